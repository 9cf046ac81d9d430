redtune_folder(frontend PUBLIC redtune_ir)
