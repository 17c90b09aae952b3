from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.services.projects import tokens
from linkage.views.access import get_request_user
from tailor_web.api import outline
from tailor_web.api.root import api


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=80, help_text="For example: nightly upload.")


def manage_tokens(request: HttpRequest) -> HttpResponse:
    user, form, token = get_request_user(request), TokenForm(request.POST or None), None
    if form.is_valid():
        # Shown in this response only: a message or the session would store it.
        token, form = tokens.issue_token(user, form.cleaned_data["name"]), TokenForm()
    return render(
        request, "api/tokens.html", {"tokens": user.api_tokens.order_by("-pk"), "form": form, "new_token": token}
    )


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(get_request_user(request).api_tokens, pk=token_id)
    token.delete()
    messages.success(request, f"The token “{token}” no longer works.")
    return redirect("api_tokens")


def show_api_reference(request: HttpRequest) -> HttpResponse:
    schema = api.get_openapi_schema()
    context = {"operations": outline.list_operations(schema), "objects": outline.list_linked_objects(schema)}
    return render(request, "api/reference.html", context)
