"""Gives a rollout its model and its judge."""

from ..agent.context import Context, Workdir
from ..agent.judge import Judge
from ..agent.model import Model
from ..models.endpoint import RequestTag
from ..models.gateway import GatewayAPI
from ..settings import Settings
from ..skills.skill import SkillSet


async def open_context(
    gateway: GatewayAPI, settings: Settings, model: str, tag: RequestTag, skills: SkillSet, folder: Workdir
) -> Context:
    agent = await Model.open(gateway, model, tag)
    judge = Judge(await agent.sibling(settings.helper("judge", model)))
    return Context(folder.task, skills, agent, judge, folder, agent.sibling, settings.protocol)
