redtune_folder(ir PUBLIC redtune_support)
