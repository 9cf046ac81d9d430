find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(CLI11 REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Only headers are needed to build: the driver and NVRTC are loaded when first used.
# A wheel's build finds NVIDIA's PyPI packages through the prefix path.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE packaged_roots)
set(cuda_roots ${REDTUNE_CUDA_ROOT} ${packaged_roots} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_path(REDTUNE_CUDA_INCLUDE nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_file(REDTUNE_NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12
  HINTS ${REDTUNE_CUDA_INCLUDE}/.. PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${REDTUNE_CUDA_INCLUDE})
