redtune_folder(database PUBLIC redtune_ir PRIVATE SQLiteCpp SQLite::SQLite3)
