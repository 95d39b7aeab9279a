"""The benchmark's ant in a maze, as a batch of MuJoCo simulations."""

from importlib.resources import files

import mujoco
import numpy as np
from mujoco.batch import Batch

from hrl_lightning.envs.mazes import BLOCK, CELL, FREE, HEIGHT, START, WALL, Maze

POSITIONS, VELOCITIES = 15, 14
TORQUE = 30.0
SUBSTEPS = 5


def build_model(maze: Maze) -> mujoco.MjModel:
    """Gymnasium's ant, given the benchmark's time step, motors and contacts, among the maze's boxes."""
    spec = mujoco.MjSpec.from_string((files("gymnasium") / "envs/mujoco/assets/ant.xml").read_text())
    spec.option.timestep = 0.02
    for motor in spec.actuators:
        motor.gear[0] = 1.0
        motor.ctrlrange = [-TORQUE, TORQUE]

    ground = HEIGHT if maze.elevated else 0.0
    spec.body("torso").pos[2] += ground
    if maze.elevated:
        for x, y in maze.cells(WALL + FREE + START + BLOCK):
            _add_box(spec.worldbody, pos=[x, y, HEIGHT / 2], rgba=[0.9, 0.9, 0.9, 1])
    for x, y in maze.cells(WALL):
        _add_box(spec.worldbody, pos=[x, y, ground + HEIGHT / 2], rgba=[0.4, 0.4, 0.4, 1])
    for x, y in maze.cells(BLOCK):
        _add_block(spec.worldbody.add_body(pos=[x, y, ground + HEIGHT / 2]), falls=maze.elevated)

    impedance = 0.995 if BLOCK in maze.layout else 0.8
    for geom in spec.geoms:
        geom.solimp[:3] = [impedance, impedance, 0.01]
    return spec.compile()


def _add_box(body: mujoco.MjsBody, footprint: float = 1.0, **attributes: object) -> None:
    size = [footprint * CELL / 2, footprint * CELL / 2, HEIGHT / 2]
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=size, contype=1, conaffinity=1, **attributes)


def _add_block(body: mujoco.MjsBody, falls: bool) -> None:
    _add_box(body, footprint=0.99 if falls else 1.0, mass=0.001 if falls else 0.0002, rgba=[0.9, 0.1, 0.1, 1])
    slides = {1: [-CELL, CELL], 2: [-HEIGHT, 0.0]} if falls else {0: [0.0, 0.0], 1: [0.0, 0.0]}
    for axis, limits in slides.items():
        body.add_joint(
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=np.eye(3)[axis],
            limited=falls,
            range=limits,
            armature=0.0,
            damping=0.0,
            margin=0.01,
        )


class Ants:
    """`count` ants, each in its own copy of the maze, stepped on threads that release the GIL."""

    threaded = True
    action_limit = np.full(8, TORQUE, np.float32)

    def __init__(self, maze: Maze, count: int, threads: int) -> None:
        self.model = build_model(maze)
        self._batch = Batch(self.model, count, threads)
        self.state = self._batch.state
        self.qpos, self.qvel, self._ctrl = (self._batch.bind(name) for name in ("qpos", "qvel", "ctrl"))
        self._initial_state = self.state[0].copy()

    def reset(self, index: int, rng: np.random.Generator) -> None:
        self.state[index] = self._initial_state
        self.qpos[index, :POSITIONS] += rng.uniform(-0.1, 0.1, POSITIONS)
        self.qvel[index, :VELOCITIES] = 0.1 * rng.standard_normal(VELOCITIES)

    def step(self, actions: np.ndarray) -> None:
        self._ctrl[:] = actions
        self._batch.step(nstep=SUBSTEPS)

    def observe(self) -> np.ndarray:
        return np.concatenate([self.qpos[:, :POSITIONS], self.qvel[:, :VELOCITIES]], axis=1)

    def outline(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The blocks and limbs that `TopView.draw` takes."""
        model, data = self.model, mujoco.MjData(self.model)
        data.qpos[:] = self.qpos[index]
        mujoco.mj_kinematics(model, data)
        moves, is_box = model.geom_bodyid > 0, model.geom_type == mujoco.mjtGeom.mjGEOM_BOX
        centres, reach = data.geom_xpos[:, :2], data.geom_xmat[:, [2, 5]] * model.geom_size[:, 1:2]
        limbs = np.column_stack([centres - reach, centres + reach, 2 * model.geom_size[:, 0]])
        return centres[moves & is_box], limbs[moves & ~is_box]
