redtune_folder(device PUBLIC redtune_ir PRIVATE cuda_headers Boost::context ${CMAKE_DL_LIBS})
target_compile_definitions(redtune_device PRIVATE REDTUNE_NVRTC_LIBRARY="${REDTUNE_NVRTC_LIBRARY}")
