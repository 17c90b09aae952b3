from django.urls import path

from tailor_web.accounts.sso import views

urlpatterns = [
    path("", views.manage_identity, name="sso_account"),
    path("start/", views.start_sign_in, name="sso_start"),
    path("callback/", views.receive_callback, name="sso_callback"),
]
