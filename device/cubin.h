// Loads machine code onto a GPU.
#pragma once

#include "device/context.h"
#include "device/device.h"

namespace redtune {

/// Its kernels belong to no context, so they launch on the streams of any.
std::unique_ptr<Binary> load_cubin(const PrimaryContext& primary, std::string_view bytes,
                                   CodeLifetime lifetime);

}  // namespace redtune
