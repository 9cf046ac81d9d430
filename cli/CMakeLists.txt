redtune_folder(cli PUBLIC redtune_search)

add_executable(redtune_command program/main.cpp)
target_link_libraries(redtune_command PRIVATE redtune_cli CLI11::CLI11)
target_compile_definitions(redtune_command PRIVATE REDTUNE_VERSION="${PROJECT_VERSION}")
set_target_properties(redtune_command PROPERTIES OUTPUT_NAME redtune)
install(TARGETS redtune_command)
