/* Preloaded, it names the threads that outlive a process's exit handlers, and gives them a second, as a busy
   machine may. */
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((destructor)) static void linger(void) {
    glob_t threads = {0};
    glob("/proc/self/task/*/comm", 0, NULL, &threads);
    for (size_t index = 0; index < threads.gl_pathc; index++) {
        char name[32];
        FILE *file = fopen(threads.gl_pathv[index], "r");
        if (file) {
            fprintf(stderr, "thread at exit: %s", fgets(name, sizeof name, file) ? name : "\n");
            fclose(file);
        }
    }
    globfree(&threads);
    sleep(1);
}
