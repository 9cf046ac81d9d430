find_package(benchmark REQUIRED)

add_executable(redtune_benchmarks runtime.cpp)
target_link_libraries(redtune_benchmarks PRIVATE redtune_search redtune cuda_headers benchmark::benchmark_main)
