"""The papers' tasks, registered with Gymnasium on import."""

import gymnasium

from hrl_lightning.envs.mazes import EPISODE_STEPS

for _name, _body, _maze in [
    ("AntMaze", "ant", "maze"),
    ("AntPush", "ant", "push"),
    ("AntFall", "ant", "fall"),
    ("PointMaze", "point", "maze"),
]:
    gymnasium.register(
        f"hrl/{_name}-v0",
        entry_point="hrl_lightning.envs.navigation:NavigationEnv",
        vector_entry_point="hrl_lightning.envs.navigation:NavigationVectorEnv",
        max_episode_steps=EPISODE_STEPS,
        kwargs={"body": _body, "maze": _maze},
    )
gymnasium.register("hrl/FourRooms-v0", "hrl_lightning.envs.four_rooms:FourRoomsEnv", max_episode_steps=1000)
gymnasium.register("hrl/PuddlePlan-v0", "hrl_lightning.envs.puddle:PuddlePlanEnv", max_episode_steps=20)
gymnasium.register("hrl/Recommender-v0", "hrl_lightning.envs.recommender:RecommenderEnv")
