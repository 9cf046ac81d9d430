redtune_folder(cli COLD PUBLIC redtune_tools)

add_executable(redtune_command main/main.cpp)
target_link_libraries(redtune_command PRIVATE redtune_cli CLI11::CLI11)
redtune_precompile(redtune_command Og)
target_compile_definitions(redtune_command PRIVATE REDTUNE_VERSION="${PROJECT_VERSION}")
set_target_properties(redtune_command PROPERTIES OUTPUT_NAME redtune)
install(TARGETS redtune_command)
