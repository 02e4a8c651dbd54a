"""The compiled arithmetic of PPO, against torch's own."""

import numpy as np
import torch

from baselines.training.learners.ppo_loss import loss_gradient, sample_actions


def test_the_loss_has_the_gradient_of_stable_baselines():
    torch.manual_seed(0)
    heads = (3 * torch.randn(200, 122)).requires_grad_()
    choice = torch.distributions.Categorical(logits=heads[:, :-1])
    actions, advantages, returns = choice.sample(), torch.randn(200), torch.randn(200)
    old = choice.log_prob(actions).detach() + 0.3 * torch.randn(200)
    ratios = (choice.log_prob(actions) - old).exp()
    figures = -choice.entropy().mean(), ((heads[:, -1] - returns) ** 2).mean(), (ratios - 1 - ratios.log()).mean()
    gains = torch.min(advantages * ratios, advantages * ratios.clamp(0.8, 1.2))
    (0.1 * figures[0] + 0.5 * figures[1] - gains.mean()).backward()
    arrays, gradient = (
        (tensor.detach().numpy() for tensor in (heads, actions, old, advantages, returns)),
        torch.empty(200, 122),
    )
    found = loss_gradient(*arrays, 0.2, 0.1, 0.5, gradient.numpy())
    np.testing.assert_allclose(found, [figure.item() for figure in figures], rtol=1e-4)
    torch.testing.assert_close(gradient, heads.grad, atol=1e-7, rtol=1e-3)


def test_actions_are_sampled_by_their_probabilities():
    probabilities = np.array([0.1, 0, 0.6, 0.3, 0])
    heads = np.tile(np.float32([*np.log(probabilities + 1e-30) + 50, 999]), (1000, 1))
    actions, logs = np.empty(1000, np.int64), np.empty(1000, np.float32)
    sample_actions(heads, (np.arange(1000) + 0.5) / 1000, np.empty(5, np.float32), actions, logs)
    assert np.bincount(actions, minlength=5).tolist() == [100, 0, 600, 300, 0]
    np.testing.assert_allclose(np.exp(logs), probabilities[actions], rtol=1e-4)
