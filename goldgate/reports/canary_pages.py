"""The dashboard's view of the rollout."""

from fastapi import APIRouter

router = APIRouter()
