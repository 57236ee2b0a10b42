"""The symbols are those that icpx gives; the long ones are from dpnp and oneMKL."""

import pytest

from callproof.symbols.demangling import demangle
from callproof.symbols.kernels import KernelNames, short_name

IN_MAIN = "ZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E"
EYE = "N4dpnp6tensor7kernels12constructors10eye_kernelIlEE"
ROUNDED_EYE = f"_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI{EYE}EE"


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("saxpy", "saxpy"),
        ("f", "f"),
        ("_ZTS", "_ZTS"),
        (f"_ZTS{IN_MAIN}7Consume", "Consume"),
        (f"_ZTS{IN_MAIN}UlNS0_2idILi1EEEE0_", "main::lambda1::lambda2"),
        ("_ZTSZ3runIfEvvE4Step", "run<float>::Step"),
        ("_ZTSN12_GLOBAL__N_15ScaleE", "Scale"),
        ("_ZTSZN4sycl3_V17handler4fillIiEEvPvRKT_mEUlNS0_2idILi1EEEE_", "fill<int>::lambda1"),
        (ROUNDED_EYE, "eye_kernel<long> [rounded]"),
        (
            "_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1E"
            "Z4mainEUlNS0_2idILi1EEEE_EE",
            "main::lambda1 [rounded]",
        ),
        (
            "_ZTSN4dpnp6tensor7kernels3add17add_contig_kernelIhSt7complexIfEfLh4ELh2EEE",
            "add_contig_kernel<uchar, complex<float>, float, 4, 2>",
        ),
        ("_Z22__sycl_kernel_ff_scaleIiEvPT_", "ff_scale<int>"),
        ("__omp_offloading_801_2a__Z5solvei_l12", "solve:12"),
    ],
)
def test_a_name_keeps_what_identifies_the_kernel(symbol, name):
    assert short_name(symbol) == name


def test_long_arguments_go_before_short_ones():
    indexer = "28TwoOffsets_CombinedIndexer_1"
    symbol = f"_ZTS11scan_kernelIf{indexer * 4}4plusIfELb1EE"
    assert short_name(symbol) == "scan_kernel<float, ..., plus, true>"


def test_a_symbol_too_long_for_the_demangler_still_gets_its_words():
    symbol = f"_ZTSN6Kokkos4Impl11ParallelForI7StencilIfE{'4ViewIfLi3EE' * 100}EE"
    assert demangle(symbol) == symbol
    assert short_name(symbol) == "ParallelFor<Stencil, View, ...>"


def test_kernels_with_one_short_name_are_told_apart():
    names = KernelNames()
    overloads = ["_ZTSZ1fiEUlvE_", "_ZTSZ1fdEUlvE_"]
    symbols = ["_ZTSN1a4StepE", "_ZTSN1b4StepE", "_ZTSZ4initvE4Step", *overloads]
    found = [names.of(it) for it in symbols]
    assert found[:4] == ["Step", "b::Step", "init::Step", "f::lambda1"]
    assert found[4].startswith("f::lambda1 @")
    assert [names.of(it) for it in symbols] == found


def test_a_kernel_goes_by_its_name_with_or_without_arguments_and_variant():
    name = KernelNames().of(ROUNDED_EYE)
    assert all(map(name.goes_by, [name, ROUNDED_EYE, "eye_kernel<long>", "eye_kernel"]))
    assert not any(map(name.goes_by, ["eye", "eye_kernel<int>", "__pf_kernel_wrapper"]))


@pytest.mark.parametrize("symbol", ["_ZTS" + "1aI" * 250 + "i" + "E" * 250, "_Z\udcff", "_ZTSé"])
def test_any_text_gets_a_name(symbol):
    assert 0 < len(short_name(symbol)) <= 96
