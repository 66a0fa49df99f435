"""Result files and drawings."""
