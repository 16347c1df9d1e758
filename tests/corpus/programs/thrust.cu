// Thrust algorithms, whose iterators hide pointers inside nested structs.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/gather.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sequence.h>
#include <thrust/transform_reduce.h>

struct product {
    __host__ __device__ float operator()(const thrust::tuple<float, int> &pair) const
    {
        return thrust::get<0>(pair) * thrust::get<1>(pair);
    }
};

struct is_odd {
    __host__ __device__ bool operator()(int value) const
    {
        return value & 1;
    }
};

float pipeline(thrust::device_vector<float> &weights, thrust::device_vector<int> &keys)
{
    thrust::device_vector<int> order(keys.size()), picked(keys.size());
    thrust::sequence(order.begin(), order.end());
    thrust::gather(order.begin(), order.end(), keys.begin(), picked.begin());
    thrust::copy_if(picked.begin(), picked.end(), keys.begin(), is_odd());
    thrust::lower_bound(order.begin(), order.end(), keys.begin(), keys.end(), picked.begin());
    auto pairs = thrust::make_zip_iterator(weights.begin(), picked.begin());
    return thrust::transform_reduce(pairs, pairs + keys.size(), product(), 0.0f, thrust::plus<float>());
}
