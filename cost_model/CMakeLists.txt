redtune_folder(cost_model PUBLIC redtune_ir PRIVATE Eigen3::Eigen)
