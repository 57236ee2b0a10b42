// OpenMP target regions: mapped arrays, a reduction, a global, and two tasks that depend on each
// other.
#include <omp.h>

#include <cstdio>

constexpr int count = 1024;

#pragma omp declare target
int factor = 1;
#pragma omp end declare target

int main() {
    static int x[count], y[count];
    for (int i = 0; i < count; ++i)
        x[i] = i;
    factor = 3;
#pragma omp target update to(factor)

    int onHost = 1;
#pragma omp target map(from : onHost)
    onHost = omp_is_initial_device();

    long sum = 0;
#pragma omp target data map(to : x) map(from : y)
    {
#pragma omp target teams distribute parallel for nowait depend(out : y)
        for (int i = 0; i < count; ++i)
            y[i] = factor * x[i];
#pragma omp target teams distribute parallel for nowait depend(inout : y)
        for (int i = 0; i < count; ++i)
            y[i] += 1;
#pragma omp taskwait
#pragma omp target teams distribute parallel for reduction(+ : sum)
        for (int i = 0; i < count; ++i)
            sum += y[i];
    }
    std::printf("on the %s: last %d, sum %ld\n", onHost ? "host" : "device", y[count - 1], sum);
}
