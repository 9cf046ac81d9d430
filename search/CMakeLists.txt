redtune_folder(search COLD PUBLIC redtune_frontend redtune_rules redtune_codegen redtune_cost_model
  redtune_database redtune_measure)
target_compile_definitions(redtune_search PRIVATE REDTUNE_VERSION="${PROJECT_VERSION}")
