"""A task's images, as they reach a loopback server that speaks OpenAI's protocol."""

import base64
import io
from random import Random

import pytest
from PIL import Image

import evosmith
from evosmith import Message, Task
from evosmith_kit import fit_turns
from support import fenced


def encoded(image, form="png", **options):
    image.save(data := io.BytesIO(), form, **options)
    return data.getvalue()


RED = encoded(Image.new("RGB", (4, 2), "red"))


def images_in(content):
    """Each image, after a check that it is of the type that it is said to be."""
    images = []
    for url in (part["image_url"]["url"] for part in content if part["type"] == "image_url"):
        media, data = url.split(",")
        images.append(Image.open(io.BytesIO(base64.b64decode(data))))
        assert media == f"data:{images[-1].get_format_mimetype()};base64"
    return images


@pytest.fixture
def sent(server):
    """The content of the task's message, in each request of one attempt."""

    def solve(files, planner="direct", reply="red", **options):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        server.answer = lambda _: (200, {}, {"id": "c", "model": "m", "choices": [choice], "usage": usage})
        model = {"use": "litellm", "name": "openai/gpt-4o-mini", "api_base": server.url} | options
        keys = {"planner": planner, "sandbox": "monty"}
        evosmith.solve(Task("t", "Which colour?", files), model=model, set=keys, store=None)
        return [request.body["messages"][1]["content"] for request in server.requests]

    return solve


@pytest.mark.parametrize(("planner", "steps"), [("direct", 1), ("program", 1), ("react", 2)])
def test_every_step_shows_the_image_to_a_model_that_is_known_to_see(sent, planner, steps):
    contents = sent({"a.PNG": RED}, planner, fenced("print(1)"))
    assert len(contents) == steps
    for content in contents:
        assert content[0]["text"] == f"Which colour?\n\nFile a.PNG ({len(RED)} bytes)."
        assert [image.getpixel((0, 0)) for image in images_in(content)] == [(255, 0, 0)]


@pytest.mark.parametrize("options", [{"name": "openai/my-model"}, {"sees_images": False}])
def test_another_model_gets_plain_text(sent, options):
    assert sent({"a.png": RED}, **options) == [f"Which colour?\n\nFile a.png ({len(RED)} bytes)."]


def test_an_unknown_model_can_be_said_to_see(sent):
    assert len(images_in(sent({"a.png": RED}, name="openai/my-model", sees_images=True)[0])) == 1


def test_images_are_sent_upright_opaque_and_in_a_form_that_providers_take(sent):
    turned = Image.Exif()
    turned[0x0112] = 6
    files = {
        "turned.jpg": encoded(Image.new("RGB", (4, 2)), "jpeg", exif=turned),
        "clear.png": encoded(Image.new("RGBA", (1, 1))),
        "large.bmp": encoded(Image.frombytes("RGB", (3136, 800), Random(0).randbytes(3136 * 800 * 3)), "bmp"),
    }
    upright, opaque, large = images_in(sent(files)[0])
    assert upright.size == (2, 4)
    assert opaque.getpixel((0, 0)) == (255, 255, 255)
    assert (large.format, large.size) == ("JPEG", (1568, 400))


def test_a_damaged_image_is_not_sent_and_the_model_is_told(sent):
    (content,) = sent({"a.png": RED, "cut.png": RED[:45]})
    assert len(images_in(content)) == 1
    assert "Image 2 is damaged" in content[-1]["text"]


def test_images_that_do_not_fit_the_context_are_left_out_and_the_model_is_told(sent):
    (content,) = sent({f"{n}.png": RED for n in range(5)}, context_tokens=8192)
    assert len(images_in(content)) == 3
    assert "from 3.png on" in content[0]["text"]


def test_fitting_keeps_images_and_makes_room_for_them():
    turns = [Message("assistant", "a" * 600), Message("user", "b" * 600)] * 3
    assert len(fit_turns([Message("user", "Go.")], turns, 2100)) == 7
    assert fit_turns([Message("user", "Go.", (RED,))], turns, 2100) == [Message("user", "Go.", (RED,)), *turns[:2]]
    assert fit_turns([], [turns[0], Message("user", "b" * 9000, (RED,))], 2100)[-1].images == (RED,)
