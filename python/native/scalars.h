// Reads the Python numbers of a call: by-value inputs, and a stream's handle.
#pragma once

#include <nanobind/nanobind.h>

#include "ir/signature.h"

namespace redtune {

/// Stores a Python number as the argument's type. Throws TypeError if it does not fit.
void convert_scalar(nanobind::handle number, const Argument& argument, void* to);

/// The value of `stream=`. Throws TypeError unless it is an integer of 0 or more.
void* stream_handle(nanobind::handle number);

}  // namespace redtune
