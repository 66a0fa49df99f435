"""Serves pip. colcon builds from CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

PACKAGE = ElementTree.parse(Path(__file__).with_name("package.xml"))
IS_X86 = "platform_machine == 'x86_64' or platform_machine == 'AMD64'"
IS_NOT_X86 = "platform_machine != 'x86_64' and platform_machine != 'AMD64'"
ONNX_RUNTIME, SCIPY = "onnxruntime>=1.17", "scipy>=1.13"

setup(
    name="blt_ros",
    version=PACKAGE.findtext("version"),
    description=PACKAGE.findtext("description"),
    license=". ".join(each.text for each in PACKAGE.findall("license")),
    python_requires=">=3.10",
    packages=find_packages(include=["blt_ros*"]),
    package_data={
        "blt_ros": ["py.typed", "weights/*", "outputs/schemas/*/*.msg", "offline/report/*.html"]
    },
    entry_points={"console_scripts": ["blt = blt_ros.cli:main"]},
    install_requires=[
        "av>=16",
        "lap>=0.5.12",
        "mcap>=1.7",
        "mcap-protobuf-support>=0.6",
        "numpy>=1.21.6",
        "onnx>=1.15",
        "opencv-python-headless>=4.5.4",
        "pillow>=9.0.1",
        "pyyaml>=6",
        "rosbags>=0.11",
        "simplejpeg>=1.7",
        "tqdm>=4.57",
        "zstandard>=0.17",
        # pip would put ONNX Runtime's CPU build over a GPU build, since their names differ.
        # So we ask for it only where there is no other runtime, and never on a Jetson.
        f"openvino>=2024.6; {IS_X86}",
        f"{ONNX_RUNTIME}; {IS_NOT_X86} and 'tegra' not in platform_release",
    ],
    extras_require={
        "onnxruntime": [ONNX_RUNTIME],
        "cuda": ["onnxruntime-gpu[cuda,cudnn]>=1.21"],
        "eval": ["matplotlib>=3.9", SCIPY],
        "track": [],  # for install commands that still name it
        "ray": ["ray"],
        "train": ["torch>=2.9", "huggingface_hub", "safetensors", SCIPY, "timm>=1.0", ONNX_RUNTIME],
        "export": ["torch>=2.9", "torchvision", "timm", "transformers"],
        "dev": [
            "import-linter",
            "mypy",
            "psutil",
            "pytest>=7",
            "ruff",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
)
