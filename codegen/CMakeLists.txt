redtune_folder(codegen PUBLIC redtune_ir)
file(GLOB prelude CONFIGURE_DEPENDS prelude/*.cuh)
redtune_embed(redtune_codegen ${prelude} ${PROJECT_SOURCE_DIR}/ir/cpu_abi.h)
