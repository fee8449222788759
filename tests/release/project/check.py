def check(answer, reference):
    return answer.strip() == reference
