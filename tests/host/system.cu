// Protected pages beside the program's signal handlers, system calls and child processes.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <fstream>
#include <mutex>
#include <thread>

#include "scenarios.cuh"

SCENARIO(clean, system_calls_beside_a_download) {
  int* words = pinned(2 * kBytes);
  download(words);
  int* const spare = words + kCount;
  int ends[2];
  CHECK(pipe(ends) == 0);
  spare[0] = 42;
  CHECK(write(ends[1], spare, 4) == 4 && read(ends[0], spare + 1, 4) == 4);
  const iovec pieces[] = {{spare, 4}, {spare + 1, 4}};
  CHECK(writev(ends[1], pieces, 2) == 8 && readv(ends[0], pieces, 2) == 8);
  CHECK(std::fread(spare + 2, 1, 512, std::fopen("/dev/zero", "r")) == 512);
  CHECK(spare[1] == 42);
}

SCENARIO(race, download_is_written_to_a_file) {
  int* words = pinned();
  download(words);
  const size_t written = std::fwrite(words, 1, kBytes, std::tmpfile());  // BLAMED
  CHECK(written == kBytes);
}

SCENARIO(race, file_is_read_into_an_upload) {
  auto* bytes = pinned<char>(1 << 16);
  upload(bytes);
  std::ifstream file("/dev/urandom");
  file.read(bytes, 1 << 16);  // BLAMED
  CHECK(file.good());
}

SCENARIO(clean, thread_is_blocked_in_a_read_of_the_same_page) {
  int* words = pinned(2 * kBytes);
  int ends[2];
  CHECK(pipe(ends) == 0);
  std::thread reader([&] { CHECK(read(ends[0], words + kCount, 4) == 4); });
  usleep(50'000);
  download(words);
  CHECK(write(ends[1], "data", 4) == 4);
  reader.join();
}

__global__ void greet() { printf("from the device\n"); }

SCENARIO(clean, thread_prints_pinned_text_while_kernels_print) {
  char* text = std::strcpy(pinned<char>(2 * kBytes) + kBytes, "from the host");
  download(text - kBytes, kBytes, another_stream());
  std::thread printer([&] {
    for (int round = 0; round < 500; ++round) std::printf("%s %d\n", text, round);
  });
  for (int round = 0; round < 50; ++round) {
    greet<<<1, 1, 0, stream>>>();
    wait();
  }
  printer.join();
}

SCENARIO(clean, threads_sleep_on_pinned_memory) {
  struct Shared {
    int words[kCount];
    std::mutex mutex;
    std::condition_variable changed;
    bool is_ready = false;
  };
  auto* shared = new (pinned(sizeof(Shared))) Shared;
  download(shared->words);
  std::thread sleeper([&] {
    std::unique_lock lock(shared->mutex);
    shared->changed.wait(lock, [&] { return shared->is_ready; });
  });
  usleep(20'000);
  {
    const std::scoped_lock lock(shared->mutex);
    shared->is_ready = true;
  }
  shared->changed.notify_one();
  sleeper.join();
}

SCENARIO(clean, file_buffer_shares_a_page_with_registered_memory) {
  auto* page = static_cast<char*>(std::aligned_alloc(4096, 4096));
  CHECK(cudaHostRegister(page, kBytes, 0) == cudaSuccess);
  int ends[2];
  CHECK(pipe(ends) == 0);
  FILE* const out = fdopen(ends[1], "w");
  std::setvbuf(out, page + kBytes, _IOFBF, 1024);
  std::fputs("first\n", out);
  download(page);
  CHECK(std::fclose(out) == 0);
  wait();
  FILE* const in = fdopen(ends[0], "r");
  std::setvbuf(in, page + kBytes, _IOFBF, 1024);
  download(page);
  CHECK(std::fgetc(in) == 'f');
}

SCENARIO(clean, long_message_of_the_loader) {
  CHECK(dlopen(std::string(300, 'x').c_str(), RTLD_NOW) == nullptr);
  CHECK(std::strlen(dlerror()) > 300);
}

sigjmp_buf recovery;

void survive_own_fault() {
  auto* forbidden =
      static_cast<volatile int*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (sigsetjmp(recovery, 1) != 0) return;
  *forbidden = 1;
  CHECK(false);
}

SCENARIO(clean, handler_for_faults_is_set_first) {
  std::signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
  volatile int* words = pinned(2 * kBytes);
  download(const_cast<int*>(words));
  survive_own_fault();
  words[kCount] = 1;
  survive_own_fault();
}

SCENARIO(race, handler_for_faults_is_set_later_on_a_small_stack) {
  int* words = pinned();
  download(words);
  const stack_t stack{.ss_sp = std::malloc(SIGSTKSZ), .ss_size = static_cast<size_t>(SIGSTKSZ)};
  CHECK(sigaltstack(&stack, nullptr) == 0);
  struct sigaction action {};
  struct sigaction before {};
  action.sa_handler = [](int) { siglongjmp(recovery, 1); };
  action.sa_flags = SA_ONSTACK;
  CHECK(sigaction(SIGSEGV, &action, &before) == 0 && before.sa_handler == SIG_DFL);
  survive_own_fault();
  sink = words[1];  // BLAMED
}

SCENARIO(race, thread_blocks_all_signals) {
  int* words = pinned();
  download(words);
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    sink = words[1];  // BLAMED
  }).join();
}

SCENARIO(clean, timer_handler_counts_beside_downloads) {
  static volatile int* words = pinned(2 * kBytes);
  struct sigaction action {};
  action.sa_handler = [](int) { words[kCount] = words[kCount] + 1; };
  sigfillset(&action.sa_mask);
  sigaction(SIGALRM, &action, nullptr);
  ualarm(200, 200);
  for (int round = 0; words[kCount] < 200; ++round) {
    download(const_cast<int*>(words));
    words[kCount + 1] = round;
    wait();
  }
  ualarm(0, 0);
}

SCENARIO(clean, child_process) {
  int* words = pinned(2 * kBytes);
  words[kCount] = 7;
  download(words);
  if (fork() == 0) _exit(words[kCount]);
  int status = 0;
  ::wait(&status);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7 && std::system("true") == 0);
}

SCENARIO(crash, own_fault_with_no_handler) {
  download(pinned());
  *static_cast<volatile int*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}
