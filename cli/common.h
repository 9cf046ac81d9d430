// What several commands read from a request in the same way.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "device/device.h"
#include "ir/stored/json.h"
#include "ir/workload.h"
#include "tools/records.h"

namespace redtune {

/// The path under which workers are started.
std::string own_program();

/// The job's workloads whose names `--only` matches; at least one.
std::vector<Workload> selected_workloads(const Request& request);
/// Those tables whose names `--only` matches; at least one.
std::vector<Table> selected_tables(std::vector<Table> tables, const Request& request);
/// Those records whose workloads' names `--only` matches; at least one.
std::vector<Record> selected_records(std::vector<Record> records, const Request& request);

/// The tables for `--target`; without it, for the only target, or else for this machine's GPU.
std::vector<Table> tables_for_target(const Request& request);
/// The tables for `--target`; without it, those of every GPU.
std::vector<Table> all_or_target_tables(const Request& request);
const Table& table_named(const std::vector<Table>& tables, const std::string& name);

/// `--target`; without it, this machine's first GPU, or else an H100.
Target assumed_target(const Request& request);
/// Follows `--backend`; without it, takes the GPU if there is one. The CPU back end stands in for
/// the target that `emulated` gives.
std::unique_ptr<Device> open_device(const Request& request,
                                    const std::function<Target()>& emulated);

/// `--model`, or else the shipped one.
Model chosen_model(const Request& request);

/// Writes to `-o`, which may be `-` for standard output, but not the database.
void write_output(const Request& request, std::string_view bytes);

/// The tables of a JSON table, without plans or cubins.
std::vector<Table> read_json_table(const std::string& path);

/// On standard error.
void print_warning(const std::string& message);

/// A number for a table, or a dash.
std::string figure(const std::optional<double>& value, int decimals, const char* unit = "");

/// What has changed on this machine since the table's times were taken; empty if nothing.
std::string staleness(const Table& table);

/// The dims given as `NAME=VALUE`, by their numbers.
std::map<size_t, i64> given_dims(const Request& request, const Signature& signature);

}  // namespace redtune
