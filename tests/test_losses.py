import pytest
import torch
from torch import tensor

from hrl_lightning import losses
from hrl_lightning.agents.heading import Heading
from hrl_lightning.agents.posture import Height, Posture
from hrl_lightning.agents.trail import Trail
from hrl_lightning.data.replay import Segment
from hrl_lightning.networks.dense import Encoder


def test_n_step_return():
    rewards = tensor([[1.0, 2.0, 4.0]] * 3)
    valid = tensor([[True, True, True], [True, True, False], [True, False, False]])
    total, discount = losses.n_step_return(rewards, valid, tensor([False, False, True]), gamma=0.5)
    assert total.tolist() == [3.0, 2.0, 1.0]
    assert discount.tolist() == [0.125, 0.25, 0.0]


def test_the_target_takes_the_lower_critic():
    target = losses.clipped_double_q_target(tensor([1.0, 1.0]), tensor([0.5, 0.0]), tensor([[4.0, 9.0], [2.0, 7.0]]))
    assert target.tolist() == [2.0, 1.0]


def test_smoothing_clips_the_noise_and_then_the_action():
    action = losses.smoothed_action(tensor([[0.0, 0.0, 0.75]]), tensor([[3.0, -3.0, 0.5]]), tensor([0.5, 0.25, 0.5]))
    assert action.tolist() == [[0.5, -0.25, 1.0]]


@pytest.mark.parametrize(("huber", "expected"), [(False, (0.25 + 9) / 2 + 4 / 2), (True, (0.125 + 2.5) / 2 + 1.5 / 2)])
def test_td_loss(huber, expected):
    assert losses.td_loss(tensor([[0.5, 4.0], [0.0, -1.0]]), tensor([0.0, 1.0]), huber) == expected


def test_traced_errors():
    assert losses.traced_errors(tensor([[4.0, -4.0, 16.0]]), decay=0.5).tolist() == [2 - 1 + 2]


def steps_ending_in(rows, terminated=False):
    return Segment(None, None, None, None, tensor([rows]), torch.ones(1, len(rows), dtype=bool), tensor([terminated]))


def test_tilt_cost():
    steps = steps_ending_in([[9.0, 0.5, 0.5], [9.0, 0.5, 0.0]])
    assert Posture(dims=[1, 2], limit=0.4, penalty=2.0).cost(steps).tolist() == [[2.0, 2 * 0.625**2]]


def test_height_cost():
    posture = Posture(height=Height(dim=1, wanted=4.0, span=2.0, penalty=6.0))
    assert posture.cost(steps_ending_in([[0.0, z] for z in (5.0, 4.0, 3.5, -9.0)])).tolist() == [[0, 0, 1.5, 6]]


@pytest.mark.parametrize(("tilt", "terminated", "cost"), [(1.0, True, 9), (1.0, False, 0), (0.5, True, 0)])
def test_a_fall_is_charged_once_and_only_when_it_ends_the_episode(tilt, terminated, cost):
    steps = steps_ending_in([[1.0], [tilt]], terminated)
    assert Posture(dims=[0], fallen=0.7, fall_penalty=9).cost(steps).tolist() == [[0, cost]]


def test_the_trail_starts_at_the_first_position_and_skips_padding():
    trail = Trail(steps=4)
    means = trail.follow(tensor([[0.0], [0.0], [8.0]]), tensor([[12.0]] * 3), tensor([[True], [False], [True]]))
    assert means.tolist() == [[12], [3], [9]]
    assert (
        trail.follow_all(tensor([[8.0]]), tensor([[[12.0], [1.0], [99.0]]]), tensor([[True, True, False]])).item() == 7
    )


def test_heading_shows_a_body_that_faces_y_as_facing_x():
    half = 0.5**0.5
    # A quarter turn about z, then a pitch whose half-angle has cosine 0.8; velocity along y; subgoal along -x.
    rows = tensor([[0.8 * half, -0.6 * half, 0.6 * half, 0.8 * half, 0.0, 2.0, 7.0, -3.0, 0.0]])
    turned = Heading(quaternion=0, vectors=[4]).turn(rows, subgoal=7)
    torch.testing.assert_close(turned, tensor([[0.8, 0.0, 0.6, 0.0, 2.0, 0.0, 7.0, 0.0, 3.0]]))


def test_the_encoder_hides_standardises_clips_and_scales():
    encoder = Encoder((3, 1, 1), visible=[1, 2], goal_scale=10, fourier_pairs=1, fourier_frequency=1)
    encoder.frequencies.fill_(torch.pi / 40)
    encoder.standardise(mean=tensor([0.0, 1.0, 0.0]), variance=tensor([1.0, 4.0, 0.0]))
    inputs = encoder(tensor([[99.0, 5.0, 0.2, 20.0, 70.0], [99.0, 99.0, 0.0, 0.0, 0.0]]))
    torch.testing.assert_close(inputs, tensor([[2.0, 2.0, 2.0, 7.0, 1.0, 0.0], [5.0, 0.0, 0.0, 0.0, 0.0, 1.0]]))
