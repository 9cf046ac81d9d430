redtune_folder(cost_model PUBLIC redtune_ir PRIVATE Eigen3::Eigen Threads::Threads)
redtune_embed(redtune_cost_model h100.json)
target_compile_definitions(redtune_cost_model PRIVATE EIGEN_NO_DEBUG)
