redtune_folder(database COLD PUBLIC redtune_ir PRIVATE SQLiteCpp SQLite::SQLite3)
