redtune_folder(measure PUBLIC redtune_ir redtune_device redtune_runtime)
redtune_embed(redtune_measure ${PROJECT_SOURCE_DIR}/ir/vocabulary.h
  reference/cell.h reference/pointwise.h reference/tally.h reference/tasks.h)
