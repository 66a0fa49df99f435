<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS profile for the process that PUBLISHES large frames: the camera driver or bag player.
    export FASTDDS_DEFAULT_PROFILES_FILE=/path/to/shared_memory.xml
  Before Kilted the variable is FASTRTPS_DEFAULT_PROFILES_FILE.
  It adds a segment for frames of up to 8 MB, which fits Docker's default /dev/shm, and leaves the
  network transports as ROS sets them.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_frames</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_frames</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
