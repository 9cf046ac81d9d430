# The headers that nearly every unit parses. A precompiled header must be built with its users' flags,
# so there is one for each level of optimisation.
function(redtune_precompile target level)
  if(NOT TARGET redtune_headers${level})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    add_library(redtune_headers${level} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
    target_compile_options(redtune_headers${level} PRIVATE -${level})
    target_link_libraries(redtune_headers${level} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
    target_precompile_headers(redtune_headers${level} PRIVATE
      <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp> <algorithm> <chrono> <deque> <filesystem>
      <functional> <future> <map> <optional> <random> <ranges> <set> <span> <variant>)
  endif()
  target_compile_options(${target} PRIVATE -${level})
  target_precompile_headers(${target} REUSE_FROM redtune_headers${level})
endfunction()

# Builds the sources under the current folder as redtune_NAME, but for those of executables and shared
# libraries. COLD marks code that users do not wait for, which compiles a third faster for being
# optimised less. The other arguments go to target_link_libraries.
function(redtune_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder COLD "" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "^(main|c_api)/")
  add_library(redtune_${name} STATIC ${sources})
  target_include_directories(redtune_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(redtune_${name} ${folder_UNPARSED_ARGUMENTS})
  if(folder_COLD OR REDTUNE_SANITIZE)
    redtune_precompile(redtune_${name} Og)
  else()
    redtune_precompile(redtune_${name} O2)
  endif()
endfunction()

# Turns each file into a string literal that the target can include as "embedded/FILE.inc".
function(redtune_embed target)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(REPLACE "#pragma once\n" "" text "${text}")
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
