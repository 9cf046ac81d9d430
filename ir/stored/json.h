// The stored JSON forms of the IR. Add fields, and never rename any.
#pragma once

#include "ir/stored/table.h"
#include "support/json_text.h"

namespace redtune {

void to_json(Json& json, const Expr& e);
void from_json(const Json& json, Expr& e);
void to_json(Json& json, const Range& range);
void from_json(const Json& json, Range& range);
void to_json(Json& json, const Target& target);
void from_json(const Json& json, Target& target);
void to_json(Json& json, const Signature& signature);
void from_json(const Json& json, Signature& signature);
void to_json(Json& json, const Toolchain& toolchain);
void from_json(const Json& json, Toolchain& toolchain);
void to_json(Json& json, const Plan& plan);
void from_json(const Json& json, Plan& plan);

Json config_to_json(const Config& config);
Config config_from_json(const Json& json);

/// A point as an object keyed by the dims' names.
Json point_to_json(const Signature& signature, const Point& point);
Point point_from_json(const Signature& signature, const Json& json);

/// A whole table but for its cubins' bytes.
void to_json(Json& json, const Table& table);
void from_json(const Json& json, Table& table);

}  // namespace redtune
