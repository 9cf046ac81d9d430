redtune_folder(frontend COLD PUBLIC redtune_ir)
