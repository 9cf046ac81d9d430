#include "measure/process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <thread>
#include <utility>

namespace redtune {
namespace {

bool send_message(int socket, const Message& message) {
  std::string bytes(sizeof(std::uint64_t), '\0');
  Message::to_cbor(message, bytes);
  const std::uint64_t length = bytes.size() - sizeof(length);
  std::copy_n(reinterpret_cast<const char*>(&length), sizeof(length), bytes.data());
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t sent = send(socket, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(sent, 0);
  }
  return true;
}

bool receive_exactly(int socket, char* to, size_t count) {
  for (size_t done = 0; done < count;) {
    const ssize_t got = recv(socket, to + done, count - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(got, 0);
  }
  return true;
}

std::optional<Message> receive_message(int socket) {
  std::uint64_t length = 0;
  if (!receive_exactly(socket, reinterpret_cast<char*>(&length), sizeof(length)))
    return std::nullopt;
  std::string bytes(length, '\0');
  if (!receive_exactly(socket, bytes.data(), length)) return std::nullopt;
  return Message::from_cbor(bytes);
}

bool await_event(int socket, short event, int timeout_ms) {
  pollfd watched{socket, event, 0};
  int ready = 0;
  while ((ready = poll(&watched, 1, timeout_ms)) < 0 && errno == EINTR) {
  }
  return ready > 0;
}

}  // namespace

Message::binary_t as_binary(std::string_view bytes) {
  return Message::binary_t(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
}
std::string bytes_of(const Message& binary) {
  return {binary.get_binary().begin(), binary.get_binary().end()};
}

void Worker::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw WorkError("cannot create a socket for a worker");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  // In a group of its own, it leaves Ctrl-C to the parent.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::string command = "worker";
  const std::array<char*, 4> argv = {program_.data(), command.data(), role_.data(), nullptr};
  const int failure =
      posix_spawn(&pid_, program_.c_str(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) {
    close(ends[0]);
    throw WorkError("cannot start {} as a worker: {}", program_,
                    std::generic_category().message(failure));
  }
  socket_ = ends[0];
}

void Worker::stop() {
  if (!is_running()) return;
  close(std::exchange(socket_, -1));
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Message Worker::call(const Message& request, std::chrono::milliseconds timeout) {
  if (!is_running()) start();
  const bool timed_out = send_message(socket_, request) &&
                         !await_event(socket_, POLLIN, static_cast<int>(timeout.count()));
  std::optional<Message> reply = timed_out ? std::nullopt : receive_message(socket_);
  if (!reply) {
    stop();
    throw WorkerLost(timed_out, timed_out ? fmt::format("no result within {:g} s",
                                                        static_cast<double>(timeout.count()) / 1000)
                                          : "the " + role_ + " worker crashed");
  }
  if (reply->contains("failure")) throw WorkError("{}", reply->at("failure").get<std::string>());
  return *std::move(reply);
}

void serve(const std::function<Message(const Message&)>& answer) {
  std::thread([] {
    await_event(STDIN_FILENO, POLLRDHUP, -1);
    _exit(0);
  }).detach();
  while (const std::optional<Message> request = receive_message(STDIN_FILENO)) {
    Message reply;
    try {
      reply = answer(*request);
    } catch (const std::exception& error) {
      reply = {{"failure", error.what()}};
    }
    send_message(STDIN_FILENO, reply);
  }
  _exit(0);
}

}  // namespace redtune
