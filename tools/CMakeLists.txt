redtune_folder(tools COLD PUBLIC redtune_search)
