/* Usage: mpiexec -n 2 pingpong BYTES WARM_UPS TRIPS. Prints the mean time one way, in microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define BALLAST (100 << 20)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size = atoi(argv[1]), warm_ups = atoi(argv[2]), trips = atoi(argv[3]);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* Where the buffers' pages lie moves the bandwidth more than the loop does. So map them as ours are, and
       first use as much memory as an interpreter has by then: without that, this loop reads slower. */
    volatile char *ballast = malloc(BALLAST);
    for (size_t at = 0; ballast && at < BALLAST; at += 4096) ballast[at] = 1;
    void *sent = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *received = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sent == MAP_FAILED || received == MAP_FAILED) MPI_Abort(MPI_COMM_WORLD, 2);
    memset(sent, rank + 1, size);
    memset(received, 0, size);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = 0;
    for (int trip = -warm_ups; trip < trips; trip++) {
        if (trip == 0) start = MPI_Wtime();
        if (rank == 0) {
            MPI_Send(sent, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(received, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(received, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(sent, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
    }
    double seconds = MPI_Wtime() - start;
    if (rank == 0) printf("%f\n", 1e6 * seconds / (2 * trips));
    MPI_Finalize();
    return 0;
}
