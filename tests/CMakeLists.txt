find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_executable(redtune_tests ${sources})
target_link_libraries(redtune_tests PRIVATE
  redtune_tools redtune cuda_headers SQLiteCpp GTest::gmock GTest::gtest_main)
target_compile_definitions(redtune_tests PRIVATE REDTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(NOT REDTUNE_SANITIZE)
  add_test(NAME installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${PROJECT_BINARY_DIR})
endif()
target_compile_options(redtune_tests PRIVATE -O0)
set_target_properties(redtune_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 24) # About one unit for each of two cores.
add_dependencies(redtune_tests redtune_command)

# The sanitizer would otherwise end a process that asks for more memory than there is.
gtest_discover_tests(redtune_tests TEST_FILTER -*Gpu* DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES TIMEOUT 600 ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
gtest_discover_tests(redtune_tests TEST_FILTER *Gpu* DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES LABELS gpu RESOURCE_LOCK gpu TIMEOUT 600)

# Stand-ins for NVIDIA's libraries, which python/test_driver.py loads in place of the real ones.
foreach(library cuda nvrtc)
  add_library(stand_in_${library} MODULE driver/stand_in/${library}.cpp)
  target_link_libraries(stand_in_${library} PRIVATE cuda_headers)
  target_compile_options(stand_in_${library} PRIVATE -O0)
  set_target_properties(stand_in_${library} PROPERTIES OUTPUT_NAME ${library} SUFFIX .so.1
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_in)
endforeach()

add_executable(redtune_golden golden/main/main.cpp)
target_link_libraries(redtune_golden PRIVATE redtune_search)
target_compile_options(redtune_golden PRIVATE -O0)
add_test(NAME golden COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/golden/compare $<TARGET_FILE:redtune_golden>)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(redtune_fuzz EXCLUDE_FROM_ALL fuzz/main/main.cpp fuzz/mutation.cpp fuzz/parsers.cpp)
  target_link_libraries(redtune_fuzz PRIVATE redtune_frontend redtune_rules redtune_codegen redtune_runtime)
  target_link_options(redtune_fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(redtune_fuzz PRIVATE REDTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()
