#include "database/database.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include <chrono>

#include "database/bundle.h"
#include "ir/stored/json.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

constexpr int kApplicationId = 0x52544E45;  // "RTNE"
constexpr int kBusyTimeoutMs = 120'000;

// The rollback journal stays: WAL fails on network file systems and in read-only folders.
constexpr const char* kSchema = R"sql(
CREATE TABLE definitions (hash TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE studies (
  id INTEGER PRIMARY KEY, definition TEXT NOT NULL REFERENCES definitions, target TEXT NOT NULL,
  search_space INTEGER NOT NULL, redtune TEXT NOT NULL, nvrtc TEXT NOT NULL,
  driver TEXT NOT NULL, method TEXT NOT NULL,
  UNIQUE (definition, target, search_space, redtune, nvrtc, driver, method));
-- created_us and the random nonce identify a trial in every database that it is merged into.
CREATE TABLE trials (
  study INTEGER NOT NULL REFERENCES studies, created_us INTEGER NOT NULL, nonce INTEGER NOT NULL,
  domain TEXT NOT NULL, point TEXT NOT NULL, config TEXT NOT NULL, source TEXT NOT NULL,
  status TEXT NOT NULL, message TEXT NOT NULL, time_us REAL,
  PRIMARY KEY (study, created_us, nonce)) WITHOUT ROWID;
CREATE TABLE tables (
  id INTEGER PRIMARY KEY, definition TEXT NOT NULL REFERENCES definitions, target TEXT NOT NULL,
  basis TEXT NOT NULL, json TEXT NOT NULL, checksum TEXT NOT NULL, UNIQUE (definition, target));
CREATE TABLE cubins (
  owner INTEGER NOT NULL REFERENCES tables, hash TEXT NOT NULL, bytes BLOB NOT NULL,
  PRIMARY KEY (owner, hash));
CREATE TABLE names (
  name TEXT NOT NULL, target TEXT NOT NULL, definition TEXT NOT NULL REFERENCES definitions,
  published INTEGER NOT NULL, PRIMARY KEY (name, target));
)sql";

template <class... Values>
SQLite::Statement statement(const SQLite::Database& sql, const char* text,
                            const Values&... values) {
  SQLite::Statement prepared(sql, text);
  int index = 0;
  (prepared.bind(++index, values), ...);
  return prepared;
}

int pragma(SQLite::Database& sql, const std::string& name) {
  return sql.execAndGet("PRAGMA " + name).getInt();
}

std::string store_definition(SQLite::Database& sql, const std::string& definition) {
  std::string hash = stable_hash(definition);
  statement(sql, "INSERT OR IGNORE INTO definitions VALUES (?, ?)", hash, definition).exec();
  return hash;
}

SQLite::Statement about_study(const SQLite::Database& sql, const char* text, const Study& study) {
  return statement(sql, text, stable_hash(study.definition), study.target, kSearchSpaceVersion,
                   study.toolchain.redtune, study.toolchain.nvrtc, study.toolchain.driver,
                   study.method);
}

/// The study's id, or 0 if the database has no such study.
i64 find_study(const SQLite::Database& sql, const Study& study) {
  SQLite::Statement found =
      about_study(sql,
                  "SELECT id FROM studies WHERE (definition, target, search_space, redtune, nvrtc, "
                  "driver, method) = (?, ?, ?, ?, ?, ?, ?)",
                  study);
  return found.executeStep() ? found.getColumn(0).getInt64() : 0;
}

i64 store_study(SQLite::Database& sql, const Study& study) {
  store_definition(sql, study.definition);
  about_study(sql, "INSERT OR IGNORE INTO studies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", study)
      .exec();
  return find_study(sql, study);
}

void store_trial(SQLite::Database& sql, i64 study, i64 created_us, const Trial& trial) {
  SQLite::Statement insert =
      statement(sql, "INSERT INTO trials VALUES (?, ?, random(), ?, ?, ?, ?, ?, ?, ?)", study,
                created_us, trial.domain, trial.point, config_to_json(trial.config).dump(),
                trial.source, std::string(name_of(trial.status)), trial.message);
  if (trial.time_us) insert.bind(insert.getBindParameterCount(), *trial.time_us);
  insert.exec();
}

/// The studies that meet the SQL `condition`, by their ids. `values` fill its placeholders.
template <class... Values>
std::map<i64, Study> read_studies(const SQLite::Database& sql, const std::string& condition,
                                  const Values&... values) {
  const std::string text = fmt::format(
      "SELECT id, json, target, redtune, nvrtc, driver, method FROM studies JOIN definitions ON "
      "definition = hash WHERE search_space = {} AND {}",
      kSearchSpaceVersion, condition);
  std::map<i64, Study> found;
  for (SQLite::Statement row = statement(sql, text.c_str(), values...); row.executeStep();) {
    const auto at = [&](int column) { return row.getColumn(column).getString(); };
    found[row.getColumn(0).getInt64()] = {at(1), at(2), {at(3), at(4), at(5)}, at(6)};
  }
  return found;
}

void copy_trials(const SQLite::Database& from, SQLite::Database& to) {
  constexpr int kTimeColumn = 9;
  SQLite::Statement insert(to,
                           "INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (const auto& [old_id, study] : read_studies(from, "1")) {
    const i64 id = store_study(to, study);
    SQLite::Statement row = statement(from, "SELECT * FROM trials WHERE study = ?", old_id);
    for (; row.executeStep(); insert.reset()) {
      insert.clearBindings();
      insert.bind(1, id);
      for (const int column : {1, 2}) insert.bind(column + 1, row.getColumn(column).getInt64());
      for (int column = 3; column < kTimeColumn; ++column)
        insert.bind(column + 1, row.getColumn(column).getString());
      if (!row.isColumnNull(kTimeColumn))
        insert.bind(kTimeColumn + 1, row.getColumn(kTimeColumn).getDouble());
      insert.exec();
    }
  }
}

void store_table(SQLite::Database& sql, const std::string& definition, const Table& table) {
  statement(sql,
            "DELETE FROM cubins WHERE owner IN (SELECT id FROM tables WHERE definition = ? AND "
            "target = ?)",
            definition, table.target.name)
      .exec();
  if (table.format_version() > pragma(sql, "user_version"))
    sql.exec(fmt::format("PRAGMA user_version = {}", table.format_version()));
  const std::string json = Json(table).dump();
  statement(sql, "REPLACE INTO tables VALUES (NULL, ?, ?, ?, ?, ?)", definition, table.target.name,
            std::string(name_of(table.basis())), json, stable_hash(json))
      .exec();
  const i64 owner = sql.getLastInsertRowid();
  for (const auto& [hash, bytes] : table.cubins) {
    SQLite::Statement insert = statement(sql, "INSERT INTO cubins VALUES (?, ?, ?)", owner, hash);
    insert.bindNoCopy(3, bytes.data(), static_cast<int>(bytes.size()));
    insert.exec();
  }
}

bool publish_table(SQLite::Database& sql, const Table& table) {
  const std::string definition = store_definition(sql, table.definition);
  const bool outranked =
      table.basis() == Basis::Predicted &&
      statement(sql,
                "SELECT 1 FROM tables WHERE definition = ? AND target = ? AND basis = 'measured'",
                definition, table.target.name)
          .executeStep();
  if (!outranked) store_table(sql, definition, table);
  statement(sql, "REPLACE INTO names VALUES (?, ?, ?, strftime('%s'))", table.workload,
            table.target.name, definition)
      .exec();
  return !outranked;
}

std::vector<Table> stored_tables(const SQLite::Database& sql, const std::filesystem::path& path) {
  std::vector<Table> found;
  // While this statement is under way its lock holds, so the cubins are of the same moment.
  SQLite::Statement row = statement(sql,
                                    "SELECT name, id, json, checksum FROM names JOIN tables "
                                    "USING (definition, target) ORDER BY name, target");
  while (row.executeStep()) {
    const std::string json = row.getColumn(2).getString();
    const std::string name = row.getColumn(0).getString();
    const InputError damaged("{} is damaged: the table of \"{}\" fails its checksum", path.string(),
                             name);
    if (stable_hash(json) != row.getColumn(3).getString()) throw InputError(damaged);
    Table& table = found.emplace_back(Json::parse(json).get<Table>());
    table.workload = name;
    SQLite::Statement cubin =
        statement(sql, "SELECT bytes FROM cubins WHERE owner = ?", row.getColumn(1).getInt64());
    while (cubin.executeStep()) {
      std::string bytes = cubin.getColumn(0).getString();
      const std::string hash = stable_hash(bytes);
      table.cubins[hash] = std::move(bytes);
    }
    for (const Entry& entry : table.entries) {
      if (!table.cubins.contains(entry.cubin)) throw InputError(damaged);
    }
  }
  return found;
}

}  // namespace

template <class Work>
auto Database::guarded(Work work) const {
  const std::scoped_lock lock(mutex_);
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    if (error.getErrorCode() == SQLITE_NOTADB)
      throw InputError("{} is not a redtune database", path_.string());
    if (error.getErrorCode() == SQLITE_CORRUPT)
      throw InputError("{} is damaged or truncated", path_.string());
    if (error.getErrorCode() == SQLITE_CANTOPEN)
      throw InputError("cannot open the database {}", path_.string());
    throw WorkError("{}: {}", path_.string(), error.what());
  } catch (const Json::exception& error) {
    throw InputError("{} is damaged: {}", path_.string(), cause_of(error));
  }
}

Database::Database(std::filesystem::path path, Mode mode) : path_(std::move(path)) {
  if (mode == Mode::Read && !std::filesystem::exists(path_))
    throw InputError("the database {} does not exist", path_.string());
  if (is_bundle(path_))
    throw InputError("{} is a bundle, which is read-only and holds no trials; give a database",
                     path_.string());
  guarded([&] { prepare(mode); });
}

Database::~Database() = default;

void Database::prepare(Mode mode) {
  // Readers ask for write access too, so that they can roll back what a killed writer left. SQLite
  // falls back on reading where it may not write. An absolute path is never taken for a URI.
  const int flags = SQLite::OPEN_READWRITE | (mode == Mode::Write ? SQLite::OPEN_CREATE : 0);
  sql_ = std::make_unique<SQLite::Database>(std::filesystem::absolute(path_).string(), flags,
                                            kBusyTimeoutMs);
  const auto is_blank = [&] {
    return pragma(*sql_, "application_id") == 0 &&
           sql_->execAndGet("SELECT count(*) FROM sqlite_master").getInt() == 0;
  };
  if (is_blank() && mode == Mode::Read)
    throw InputError("the database {} is empty", path_.string());
  if (is_blank()) {
    SQLite::Transaction transaction(*sql_, SQLite::TransactionBehavior::IMMEDIATE);
    if (is_blank())
      sql_->exec(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = 1;", kSchema,
                             kApplicationId));
    transaction.commit();
  }
  if (pragma(*sql_, "application_id") != kApplicationId)
    throw InputError("{} is not a redtune database", path_.string());
  if (const int version = pragma(*sql_, "user_version"); version < 1 || version > kNewestFormat) {
    throw InputError(
        "{} has format version {}, and this redtune reads up to version {}; upgrade redtune",
        path_.string(), version, kNewestFormat);
  }
}

void Database::add_trials(const Study& study, const std::vector<Trial>& trials) {
  queue_trials(study, trials);
  write_queued_trials();
}

void Database::queue_trials(const Study& study, const std::vector<Trial>& trials) {
  const std::scoped_lock lock(unwritten_mutex_);
  if (!trials.empty()) unwritten_.emplace_back(study, trials);
}

Database::Batches Database::queued_batches() {
  const std::scoped_lock lock(unwritten_mutex_);
  return unwritten_;
}

void Database::write_queued_trials() {
  if (const std::scoped_lock lock(unwritten_mutex_); unwritten_.empty()) return;
  // A commit waits for the disk, so one writes the trials of all the threads that are waiting.
  guarded([&] {
    const Batches batches = queued_batches();
    if (batches.empty()) return;
    SQLite::Transaction transaction(*sql_, SQLite::TransactionBehavior::IMMEDIATE);
    i64 now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
    for (const auto& [study, batch] : batches) {
      const i64 id = store_study(*sql_, study);
      for (const Trial& trial : batch) store_trial(*sql_, id, now++, trial);
    }
    transaction.commit();
    // They leave the queue only after the commit. If it fails, each waiting thread thus tries
    // again, and none takes its trials for written.
    const std::scoped_lock lock(unwritten_mutex_);
    unwritten_.erase(unwritten_.begin(), unwritten_.begin() + std::ssize(batches));
  });
}

std::unique_lock<std::mutex> Database::freeze() {
  write_queued_trials();
  return std::unique_lock(mutex_);
}

std::vector<Study> Database::studies(const std::string& definition,
                                     const std::string& target) const {
  return guarded([&] {
    std::vector<Study> found;
    for (auto& [id, study] :
         read_studies(*sql_, "definition = ? AND target = ?", stable_hash(definition), target))
      found.push_back(std::move(study));
    return found;
  });
}

std::vector<Trial> Database::trials(const Study& study) const {
  return guarded([&] {
    std::vector<Trial> found;
    SQLite::Statement row =
        statement(*sql_,
                  "SELECT domain, point, config, source, status, time_us, "
                  "message FROM trials WHERE study = ? ORDER BY created_us, nonce",
                  find_study(*sql_, study));
    const auto text = [&](int column) { return row.getColumn(column).getString(); };
    while (row.executeStep()) {
      const std::optional<double> time =
          row.isColumnNull(5) ? std::nullopt : std::optional(row.getColumn(5).getDouble());
      found.push_back({text(0), text(1), config_from_json(Json::parse(text(2))), text(3),
                       trial_status_named(text(4)), time, text(6)});
    }
    return found;
  });
}

bool Database::publish(const Table& table) {
  return guarded([&] {
    SQLite::Transaction transaction(*sql_, SQLite::TransactionBehavior::IMMEDIATE);
    const bool published = publish_table(*sql_, table);
    transaction.commit();
    return published;
  });
}

void Database::add_contest(const Table& table, ContestTimes times) {
  guarded([&] {
    SQLite::Transaction transaction(*sql_, SQLite::TransactionBehavior::IMMEDIATE);
    SQLite::Statement row =
        statement(*sql_, "SELECT id, json FROM tables WHERE definition = ? AND target = ?",
                  stable_hash(table.definition), table.target.name);
    if (!row.executeStep()) return;
    const i64 id = row.getColumn(0).getInt64();
    auto stored = Json::parse(row.getColumn(1).getString()).get<Table>();
    row.reset();
    if (!std::ranges::equal(stored.entries, table.entries, {}, &Entry::cubin, &Entry::cubin))
      return;
    stored.contest = times;
    const std::string json = Json(stored).dump();
    statement(*sql_, "UPDATE tables SET json = ?, checksum = ? WHERE id = ?", json,
              stable_hash(json), id)
        .exec();
    transaction.commit();
  });
}

std::vector<Table> Database::absorb(const std::vector<const Database*>& others,
                                    const ChooseTables& choose) {
  return guarded([&] {
    SQLite::Transaction transaction(*sql_, SQLite::TransactionBehavior::IMMEDIATE);
    std::vector<Table> tables = choose(stored_tables(*sql_, path_));
    for (const Database* other : others) copy_trials(*other->sql_, *sql_);
    for (const Table& table : tables) publish_table(*sql_, table);
    transaction.commit();
    return tables;
  });
}

std::vector<Table> Database::tables() const {
  return guarded([&] { return stored_tables(*sql_, path_); });
}

}  // namespace redtune
