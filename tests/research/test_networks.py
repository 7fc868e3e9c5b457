import torch
from torch import nn

from underpaint.research.networks.flow import apply_dwt, invert_dwt
from underpaint.research.networks.sdrnn import PRESETS, PaperSdrnn, PatchKey, SdrnnConfig, SmallSdrnn


def perturb_parameters(network, std):
    """Add noise to every parameter: untrained couplings are the identity, which is trivially invertible."""
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.data += std * torch.randn_like(parameter)
    return network


def test_dwt_is_orthonormal():
    x = torch.randn(2, 3, 8, 12)
    assert torch.allclose(invert_dwt(apply_dwt(x)), x, atol=1e-6)
    assert torch.allclose(apply_dwt(x).norm(), x.norm())


@torch.no_grad()
def test_paper_sdrnn_is_invertible_given_true_residual():
    network = perturb_parameters(PaperSdrnn(PRESETS["paper"], secret_count=1), 0.002)
    cover, secret = torch.rand(2, 1, 3, 32, 32)
    keys = [PatchKey.generate_random(secret)]
    stego, (residual,) = network(cover, [secret], keys)
    recovered_cover, (recovered_secret,) = network.inverse(stego, residual, keys)
    assert (stego - cover).abs().max() > 0.01
    assert (recovered_cover - cover).abs().max() < 1e-4
    assert (recovered_secret - secret).abs().max() < 1e-4


@torch.no_grad()
def test_small_sdrnn_is_invertible_given_true_residual():
    network = perturb_parameters(SmallSdrnn(PRESETS["small"]), 0.01)
    secret = torch.rand(1, 3, 32, 40)
    sent_mask = torch.rand(1, 192, 4, 5).round()
    error_std = torch.rand(1, 192, 4, 5)
    components = network.apply_transform(secret)
    signal, residual = network(components, sent_mask, error_std)
    recovered = network.invert_transform(network.inverse(signal, residual, sent_mask, error_std))
    assert (signal - components * sent_mask).abs().max() > 0.01
    assert (recovered - secret).abs().max() < 1e-4


def test_ablations_remove_wavelet_and_scdense_layers():
    network = PaperSdrnn(SdrnnConfig(block_count=1, use_wavelet=False, use_scdense=False))
    assert network.subband_count == 3
    assert not any(isinstance(module, nn.GroupNorm) for module in network.modules())
