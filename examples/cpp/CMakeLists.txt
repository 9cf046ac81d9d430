cmake_minimum_required(VERSION 3.22)
project(serve LANGUAGES CXX)

find_package(redtune 1 REQUIRED)
add_executable(serve serve.cpp)
target_compile_features(serve PRIVATE cxx_std_17)
target_link_libraries(serve PRIVATE redtune::redtune)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_compile_definitions(serve PRIVATE HAVE_CUDA)
  target_link_libraries(serve PRIVATE CUDA::cudart_static)
endif()
