# Builds the sources under the current folder as redtune_NAME, but for those of the C interface.
# COLD marks code that users do not wait for, which compiles a third faster for being optimised
# less. The other arguments go to target_link_libraries.
function(redtune_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder COLD "" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX ^c_api/)
  add_library(redtune_${name} STATIC ${sources})
  target_include_directories(redtune_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(redtune_${name} ${folder_UNPARSED_ARGUMENTS})
  if(folder_COLD)
    target_compile_options(redtune_${name} PRIVATE -Og)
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
