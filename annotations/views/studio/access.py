"""The studio requires permission to create projects, and shows each user only their own items."""

from django.db.models import QuerySet
from django.http import HttpRequest

from annotations.models.studio import OwnedItem
from linkage.views.access import require_project_creator


def get_owned_items[Item: OwnedItem](request: HttpRequest, model: type[Item]) -> QuerySet[Item]:
    return model._default_manager.filter(owner=require_project_creator(request))
