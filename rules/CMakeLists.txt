redtune_folder(rules PUBLIC redtune_ir)
