// A dense layer, a ReLU and a softmax on oneDNN's GPU engine, against the same sums on the host.
#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

using dnnl::memory;
using Values = std::vector<float>;

constexpr int rows = 4, inner = 24, columns = 16;

Values waves(int count) {
    Values values(count);
    for (int i = 0; i < count; ++i)
        values[i] = std::sin(i * count);
    return values;
}

memory matrix(const dnnl::engine &engine, int height, int width, const Values &values = {}) {
    memory made({{height, width}, memory::data_type::f32, memory::format_tag::ab}, engine);
    float *mapped = made.map_data<float>();
    std::copy(values.begin(), values.end(), mapped);
    made.unmap_data(mapped);
    return made;
}

Values onHost(const Values &input, const Values &weights) {
    Values out;
    for (int row = 0; row < rows; ++row) {
        Values powers(columns);
        for (int column = 0; column < columns; ++column) {
            float sum = 0;
            for (int i = 0; i < inner; ++i)
                sum += input[row * inner + i] * weights[i * columns + column];
            powers[column] = std::exp(std::max(sum, 0.f));
        }
        for (const float power : powers)
            out.push_back(power / std::accumulate(powers.begin(), powers.end(), 0.f));
    }
    return out;
}

int main() {
    const dnnl::engine engine(dnnl::engine::kind::gpu, 0);
    dnnl::stream stream(engine);
    const Values x = waves(rows * inner), w = waves(inner * columns);
    const memory input = matrix(engine, rows, inner, x),
                 weights = matrix(engine, inner, columns, w);
    const memory hidden = matrix(engine, rows, columns), output = matrix(engine, rows, columns);
    const auto shape = hidden.get_desc();
    const auto inference = dnnl::prop_kind::forward_inference;

    dnnl::matmul({engine, input.get_desc(), weights.get_desc(), shape})
        .execute(stream,
                 {{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, hidden}});
    dnnl::eltwise_forward({engine, inference, dnnl::algorithm::eltwise_relu, shape, shape, 0.f})
        .execute(stream, {{DNNL_ARG_SRC, hidden}, {DNNL_ARG_DST, hidden}});
    dnnl::softmax_forward({engine, inference, dnnl::algorithm::softmax_accurate, shape, shape, 1})
        .execute(stream, {{DNNL_ARG_SRC, hidden}, {DNNL_ARG_DST, output}});
    stream.wait();

    float *got = output.map_data<float>();
    int right = 0, index = 0;
    for (const float expected : onHost(x, w))
        right += std::abs(got[index++] - expected) < 1e-5;
    output.unmap_data(got);
    std::printf("%d of %d right\n", right, rows * columns);
}
