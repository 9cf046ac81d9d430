# Builds the current folder's sources as redtune_NAME. The arguments after NAME go to
# target_link_libraries.
function(redtune_folder name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(redtune_${name} STATIC ${sources})
  target_include_directories(redtune_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(redtune_${name} ${ARGN})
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
