redtune_folder(measure PUBLIC redtune_ir redtune_device redtune_runtime)
redtune_embed(redtune_measure ${PROJECT_SOURCE_DIR}/ir/vocabulary.h
  reference/number.h reference/pointwise.h reference/accumulator.h reference/tasks.h
  reference/range_tasks.h reference/chain_task.h reference/timing_tasks.h)
