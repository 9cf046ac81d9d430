redtune_folder(device PUBLIC redtune_ir PRIVATE cuda_headers Boost::context ${CMAKE_DL_LIBS})
set_source_files_properties(nvrtc.cpp PROPERTIES
  COMPILE_DEFINITIONS REDTUNE_NVRTC_LIBRARY="${REDTUNE_NVRTC_LIBRARY}")
