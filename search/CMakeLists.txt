redtune_folder(search PUBLIC redtune_frontend redtune_rules redtune_codegen redtune_cost_model
  redtune_database redtune_measure)
set_source_files_properties(builder.cpp PROPERTIES
  COMPILE_DEFINITIONS REDTUNE_VERSION="${PROJECT_VERSION}")
