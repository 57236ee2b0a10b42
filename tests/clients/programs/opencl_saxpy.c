// A plain OpenCL program: builds a kernel from source, runs it on the first device, checks it.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 4096 };

static const char *source = "kernel void saxpy(float a, global const float *x, global float *y) {"
                            "  size_t i = get_global_id(0);"
                            "  y[i] += a * x[i];"
                            "}";

#define CHECK(status) check(status, __LINE__)

static void check(cl_int status, int line) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "error %d at line %d\n", status, line);
        exit(1);
    }
}

int main(void) {
    static float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = i;
        y[i] = 1;
    }

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    CHECK(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    CHECK(status);
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
    CHECK(status);
    cl_mem output = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    CHECK(status);

    float factor = 2;
    size_t size = COUNT;
    cl_event done;
    CHECK(clSetKernelArg(kernel, 0, sizeof factor, &factor));
    CHECK(clSetKernelArg(kernel, 1, sizeof input, &input));
    CHECK(clSetKernelArg(kernel, 2, sizeof output, &output));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, &done));
    CHECK(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof y, y, 1, &done, NULL));

    CHECK(clReleaseEvent(done));
    CHECK(clReleaseMemObject(output));
    CHECK(clReleaseMemObject(input));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += y[i] != 2 * i + 1;
    printf("%d wrong on %s\n", wrong, name);
    return wrong != 0;
}
