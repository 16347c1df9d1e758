// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

constant sampler_t bare = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
constant sampler_t bare_normalised = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

void paint(write_only image2d_t image, int2 at) {
    write_imagei(image, at, (int4)(1));                       // BAD write space=image argument_name=plane
}

kernel void writes(write_only image1d_t line, write_only image2d_t plane, write_only image3d_t volume,
                   write_only image2d_array_t stack, global int *a, int n) {
    write_imagei(line, n, (int4)(1));                         // BAD write space=image
    write_imagei(line, 15 - n, a[0]);                         // BAD write space=image
    paint(plane, (int2)(3, n));
    write_imagei(volume, (int4)(1, 1, n, 99), (int4)(1));     // BAD write argument_name=volume
    write_imagei(stack, (int4)(1, 1, n, 0), (int4)(1));       // BAD write argument_name=stack
}

int look(read_only image2d_t image, sampler_t how, int y) {
    return read_imagei(image, how, (int2)(0, y)).x;           // BAD read space=image count=1
}

kernel void reads(read_only image2d_t plane, read_only image2d_array_t stack, sampler_t unclamped, sampler_t clamped,
                  global int *a, int n) {
    const sampler_t own_edge = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    if (get_global_id(0))
        return;
    a[0] = read_imagei(plane, (int2)(0, n)).x;                // BAD read space=image
    a[1] = read_imagei(plane, bare, (int2)(0, n)).x;          // BAD read space=image
    a[2] = read_imagei(plane, bare, (float2)(0.5f, n + 0.5f)).x;                // BAD read space=image
    a[3] = read_imagei(plane, bare_normalised, (float2)(0.1f, (n + 0.5f) / 16)).x; // BAD read space=image
    a[4] = read_imagei(plane, edge, (int2)(-5, 99)).x + read_imagei(plane, own_edge, (int2)(-5, 99)).x;
    a[5] = look(plane, unclamped, n) + look(plane, clamped, 99) + look(plane, edge, 99);
    a[6] = read_imagei(stack, edge, (int4)(0, 0, 99, 0)).x;
}
